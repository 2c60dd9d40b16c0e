"""The method of Rodriguez and Laio (2014), a stage to a file."""
