"""`Memory`'s methods, by subject. Each checks its arguments and sends requests to the scope's owner."""
