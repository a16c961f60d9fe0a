"""What a command asks for: its flags, its study file and the stored study, as one request."""
