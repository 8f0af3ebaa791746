"""The names through which the walkers tell the rules what no source can say."""

# Members that no source can name.
RECEIVER = "<receiver>"
"""Of an extension or a function type: a value of the type that it is called on."""
COMPANION = "<companion>"
"""Of a class: the instance that its bare name stands for."""
GENERICS = "<generics>"
"""Of a class or a function: its type variables."""
INVOKED = "()"
"""After the name of a local variable that may be what a call of that name means."""
USINGS = "<usings>"
"""A package, and its one member: what every file imports."""

# Types that no source can name.
ARRAY = "[]"
ANONYMOUS = "<anonymous>"
ARITHMETIC = "<arithmetic>"
"""The type of a sum of its type arguments."""

# Names of arguments that no source can give.
POSITIONAL = "<positional>"
TRAILING = "<trailing>"
"""A lambda after the parentheses, which goes to the last parameter."""
