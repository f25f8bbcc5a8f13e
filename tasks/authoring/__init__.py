"""Making a task from anyone's own table: its columns, its split and a threshold."""
