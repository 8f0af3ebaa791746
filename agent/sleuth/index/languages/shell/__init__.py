"""Shell scripts: sh and bash, and zsh as far as it is like them."""
