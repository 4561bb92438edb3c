"""The membership model: each nearby row's probability of belonging with the seeds."""
