"""Reading tables, in any format and as people really save them."""
