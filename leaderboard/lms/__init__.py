"""A learning management system's gradebook: who is in it, who was late, and filling it in."""
