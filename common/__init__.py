"""What any part of netgolf may need: text, numbers, checked files and safe writing."""
