"""Speed beside Vowpal Wabbit, in the engine and over HTTP."""
