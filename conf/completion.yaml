# In bash, or in zsh after `autoload bashcompinit && bashcompinit`:
# eval "$(outfold completion)"
