"""The report: Markdown, with nothing in it that identifies the account."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from cfn_settle import __version__
from cfn_settle.core import clock
from cfn_settle_tools.selftest.assumptions import ASSUMPTIONS
from cfn_settle_tools.selftest.run import VERDICTS, Result, Run
from cfn_settle_tools.selftest.stack import PREFIX
from cfn_settle_tools.text import printable

NOT_AWS = "This ran on a local stand-in for AWS. It is no evidence of what AWS does."

# In order: an ARN or a name may hold any of the later ones.
_IDENTIFYING = {
    r"Encoded authorization failure message: \S+": "(encoded message)",
    r"https?://[^\s\"']*[^\s\"',.)]": "URL",
    r"arn(:|%3A)[^\s\"',]*[^\s\"',.)]": "ARN",
    rf"[\w/-]*{PREFIX}-[\w/-]+": "NAME",
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b": "ID",
    r"\b([a-z]+-)*[0-9a-f]{16,}\b|\b[a-z]+-[0-9a-f]{8}\b": "ID",
    r"(?<!\d)\d{12}(?!\d)": "ACCOUNT",
    r"\b\d{1,3}(\.\d{1,3}){3}\b": "ADDRESS",
    r"[\w.+-]+@[\w-]+\.[\w.-]+": "EMAIL",
}


def redacted(text: str, names: Iterable[str]) -> str:
    """Any word that holds one of `names` goes whole: a log group is named after its stack."""
    # Names go first, as one may hold an id: a StackSet's stack has one, and an SSO profile.
    for name in names:
        word = rf"[\w/-]*(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])[\w/-]*"
        text = re.sub(word, lambda found: found[0] if found[0] == "cfn-settle" else "NAME", text)
    for pattern, placeholder in _IDENTIFYING.items():
        text = re.sub(pattern, placeholder, text)
    return text


def summary(run: Run) -> str:
    checks = Counter(check.result for check in run.checks)
    verdicts = Counter(each.holds for each in run.observations.values())
    results = ", ".join(f"{checks[result]} {result}" for result in Result if checks[result])
    found = ", ".join(f"{verdicts[holds]} {verdict}" for holds, verdict in VERDICTS.items())
    return f"Checks: {results or 'none'}. Assumptions: {found}."


def markdown(run: Run, parts: Sequence[str], left: Sequence[str], profiles: Sequence[str]) -> str:
    def clean(text: str) -> str:
        text = printable(" ".join(redacted(text, [run.pack.stack_name, *profiles]).split()))
        return re.sub(r"[\\|<`\[]", r"\\\g<0>", text)

    checks = [
        (check.name, check.result, clock.spell(check.seconds), clean(check.detail))
        for check in run.checks
    ]
    verdicts = [
        (f"`{name}`", ASSUMPTIONS[name].statement, VERDICTS[holds], clean(each.seen))
        for holds in (False, True, None)
        for name, each in run.observations.items()
        if each.holds is holds
    ]
    where = f"AWS, {run.account.region}" if run.account.is_aws else "a local AWS"
    paragraphs = [
        "# cfn-settle selftest",
        "" if run.account.is_aws else f"**{NOT_AWS}**",
        f"cfn-settle {__version__} on {where}, {clock.iso(clock.now())[:10]}. "
        f"Parts: {', '.join(parts)}. Account ids, ARNs and names are replaced.",
        summary(run),
        "## Checks",
        _table(("Check", "Result", "Took", "Detail"), checks),
        "## Assumptions",
        _table(("Name", "Assumption", "Verdict", "Seen"), verdicts),
        "## Left in the account",
        "\n".join(f"- {clean(each)}" for each in left) or "Nothing.",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])
