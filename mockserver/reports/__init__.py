"""What lies between a hunt's result and its user, whatever drove it: the gate, the reports and the saved files."""
