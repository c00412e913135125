"""From a file of any format to columns, and from columns to coordinates."""
