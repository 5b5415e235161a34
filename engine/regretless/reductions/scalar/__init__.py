"""Binary classification and regression: the answer is one number."""
