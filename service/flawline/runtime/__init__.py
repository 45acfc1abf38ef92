"""Starting, watching and stopping the line's processes."""
