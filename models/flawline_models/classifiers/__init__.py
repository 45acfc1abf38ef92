"""The methods that name defects, one in each folder, with the crops and features that they share."""
