"""What `bellpull doctor` looks at. Every check only reads."""

from collections.abc import Iterator

from botocore.exceptions import BotoCoreError, ClientError

from bellpull.cli.account import Account
from bellpull.cli.checkup import deployment, email, push, sms
from bellpull.cli.checkup.finding import Finding
from bellpull.project import Project


def examine(account: Account, project: Project) -> Iterator[Finding]:
    checks = [
        *deployment.checks(account, project),
        *email.checks(account, project),
        *sms.checks(account, project),
        *push.checks(account, project),
    ]
    for subject, check in checks:
        try:
            for verdict in check():
                yield Finding(subject, *verdict)
        except (BotoCoreError, ClientError) as error:
            yield Finding(subject, "unknown", str(error), "Mend the cause, and run the doctor again.")
