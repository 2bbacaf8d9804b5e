"""The commands that only a person may run. The guard and the commands themselves both ask here."""

# Each with what it does, to follow "Only a person may".
PERSONS_COMMANDS = {
    "accept": "accept",
    "answer": "answer a question",
    "continue": "continue in another agent",
    "eval": "run the transfer test",
    "hook": "stand in for a host",
    "import": "import",
    "init": "set passdown up",
    "plan": "plan",
    "prune": "prune",
    "replay": "replay a session",
    "review": "accept or reject work",  # with --json or --pr it only reads
    "run": "start a run",
    "uninstall": "uninstall",
    "task approve": "approve a task",
    "task drop": "drop a task",
    "task edit": "edit a task",
    "task reject": "reject a task's work",
    "task retry": "retry a task",
    # It runs a task's check and can make the task done, which is not the worker's to say.
    "task verify": "verify a task",
}
