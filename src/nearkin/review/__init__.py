"""The yes/no review: its learner, its questions, its saved file, and applying that file."""
