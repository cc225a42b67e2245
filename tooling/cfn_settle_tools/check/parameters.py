from cfn_settle_tools.template.parameters import *  # noqa: F403


def parse(text: str) -> object:
    import json

    import yaml

    if text.lstrip().startswith(("[", "{")):
        return json.loads(text, parse_float=str)
    return yaml.load(text, yaml.BaseLoader)
