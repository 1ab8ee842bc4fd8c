# The module is compiled as it stands, without declared types.
