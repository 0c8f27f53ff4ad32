"""What the method for images gives if it finds them to be photographs."""
