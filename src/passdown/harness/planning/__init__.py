"""`passdown plan`: from a request to tasks that a person approves."""
