"""Media, Stories, tracked links and feeds."""
