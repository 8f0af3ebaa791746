"""What Swift, Scala and Dart share."""
