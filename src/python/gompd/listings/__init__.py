"""What the commands of every debugger show.  Each listing takes a View, and gives lines."""
