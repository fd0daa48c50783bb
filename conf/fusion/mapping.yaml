name: mapping
