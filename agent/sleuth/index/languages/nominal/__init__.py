"""What Java, Kotlin and C# share: static types decide what a name means."""
