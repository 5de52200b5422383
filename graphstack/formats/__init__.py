"""Each format of data: its reader beside its writer."""
