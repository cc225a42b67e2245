"""In each case `@` stands where the logical id must change. Every other Web must stay."""

import pytest

from tests.migrate.conftest import WEB

VALUES = [
    "!Ref @",
    "!Ref '@'",
    '{"Ref": "@"}',
    "[Ref: @, Web]",
    "\n      Ref:\n        @",
    "&Web !Ref @",
    "!GetAtt @.Name",
    "!GetAtt [@, Name]",
    '!GetAtt "@.ServiceArn"',
    "{Fn::GetAtt: @.Name}",
    "\n      Fn::GetAtt:\n      - @  # Web\n      - Name",
    "!GetAtt [@, !Ref Attribute]",
    "!GetAtt [Other, Web]",
    "!GetAtt Other.Outputs.Web",
    "!Sub ${@}",
    "!Sub 'Web ${@.Name} ${!Web} ${!Web.Name} ${Web2} ${Other.Web} ${ @ } $Web'",
    "!Sub |\n      ${@}\n      Web: ${@.Name}",
    "{Fn::Sub: ['${Web} ${@.Name} ${X}', {Web: !GetAtt @.Name, X: !Sub '${@}'}]}",
    "!Sub ['${Ref}', {Ref: Web}]",
    "!If [Web, !Join ['', [!Ref @, Web]], !FindInMap [Web, Web, Web]]",
    "{Fn::ImportValue: Web}",
    "'${Web}'",
    "{Condition: Web, DependsOn: Web}",
    "[&arn !Ref @, *arn, &name {Fn::GetAtt: [@, Name]}, *name]",
    "[{Ref: &id @}, {Ref: *id}]",
    "!Ref WebHook",
    "!Base64\n      Fn::Sub: echo ${@.Name}",
    "[&a !Base64 {Ref: @}, *a, !ImportValue {Fn::GetAtt: [@, Name]}]",
]
RESOURCES = [
    "  A: {Type: T, DependsOn: []}",
    "  A: {Type: T, DependsOn: @}",
    "  A: {Type: T, DependsOn: [Other, '@']}",
    "  A:\n    Type: T\n    DependsOn:\n    - @\n    Properties: {DependsOn: Web}",
    "  A: &base {Type: T, DependsOn: [@]}\n  B: {<<: *base}\n  C: *base",
    "  F:\n    Type: AWS::Serverless::Function\n    Properties: {Environment: {Web: !Ref @}}",
    "  Fn::ForEach::L: [Id, [A], {'T${Id}': {DependsOn: @, Properties: {P: !Sub '${@}${Id}'}}}]",
    "  Fn::ForEach::L: [Web, [A], {'T${Web}': {Properties: {P: !Ref Web, Q: !Sub '${Web}'}}}]",
    "  Fn::ForEach::L: [Id, [A, B], {'T${Id}': {Properties: {P: {Ref: !Ref Id}}}}]",
    "  Fn::ForEach::L: [Id, !Ref Ids, {'T${Id}': {P: !GetAtt [!Sub 'Queue${Id}', Arn]}}]",
]


@pytest.mark.parametrize(
    "rest", [*(f"Outputs:\n  Web:\n    Value: {v}" for v in VALUES), *RESOURCES]
)
def test_references_are_rewritten_and_nothing_else_is(migrate, rest):
    adopted = migrate("adopt", WEB + rest.replace("@", "Web") + "\n")
    assert adopted.endswith("web:1\n" + rest.replace("@", "WebSettled") + "\n")


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ("  A: {Metadata: &id Web, DependsOn: *id}", "also plain text, through an anchor"),
        ("  A: {P: !Sub ['${Web}', {WebSettled: x}]}", "would hide the resource"),
        ("  Fn::ForEach::L: [Id, [Web], {'T${Id}': {P: {Ref: !Ref Id}}}]", "may be Web"),
        ("  Fn::ForEach::L: [Id, [b], {'T${Id}': {P: !GetAtt [!Sub 'We${Id}', Name]}}]", "may be"),
        ("  Fn::ForEach::L: [Id, !Ref Ids, {'T${Id}': {P: !Sub '${${Id}.Name}'}}]", "may be Web"),
        ('  A: {P: {Ref: "\\u0057eb"}}', "written with an escape"),
    ],
)
def test_a_reference_that_cannot_be_rewritten_is_refused_at_its_line(refusal, rest, reason):
    said = refusal("adopt", f"{WEB}{rest}\n")
    assert said.startswith("app.yaml:6: ")
    assert reason in said
