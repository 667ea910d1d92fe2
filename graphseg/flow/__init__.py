"""Maximum flows and minimum cuts, by push-relabel, and by search trees where flow is local."""
