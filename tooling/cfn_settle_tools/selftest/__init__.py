"""`cfn-settle selftest`: tries the installed pack, and our assumptions, on a real account."""
