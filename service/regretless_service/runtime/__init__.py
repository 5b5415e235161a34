"""What a worker's models share: the event loop's time, the clock and the compiler."""
