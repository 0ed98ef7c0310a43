# The table's own columns and nothing more. Their settings are in parts/raw.yaml.
