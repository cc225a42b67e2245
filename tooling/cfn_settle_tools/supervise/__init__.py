"""`cfn-settle supervise`: explains a deploy as it happens, and cancels one that cannot succeed."""
