"""The Faust app and its three agents: intake, learner and repository. Start at `app`."""
