"""The methods that find defects, one in each folder."""
