from tests.live.deployer import native, ref, template
from tests.support import ROOT, service


def nested(url, **parameters):
    return native("CloudFormation::Stack", TemplateURL=url, Parameters=parameters)


CHILD = template(
    Parameters={"Revision": {"Type": "String", "Default": "web:1"}},
    It=service(TaskDefinition=ref("Revision")),
)


def test_a_nested_stack_is_planned_with_its_parents_values(account, plan):
    account.files["child.json"] = CHILD
    assert plan(template(Child=nested("child.json"))).resources["Child/It"]["Action"] == "create"
    account.given(template(Child=nested("child.json", Revision="web:2")))
    said = plan(template(Child=nested("child.json")))
    assert said.resources["Child/It"]["Changes"] == [
        {"Property": "TaskDefinition", "Old": "web:2", "New": "web:1"}
    ]


def test_removing_a_nested_stack_deletes_what_is_in_it(account, plan):
    account.files["child.json"] = CHILD
    account.given(template(Child=nested("child.json")))
    said = plan(template())
    assert (said.code, said.resources["Child/It"]["Action"]) == (8, "delete")


def test_a_template_in_s3_is_planned_only_while_it_stays_the_same(account, plan):
    url = "https://bucket.example/child.json"
    account.files[url] = CHILD
    account.given(template(Child=nested(url)))
    account.files.clear()
    said = plan(template(Child=nested(url, Revision="web:2")))
    assert said.resources["Child/It"]["Action"] == "in place"
    said = plan(template(Child=nested(f"{url}?versionId=2")))
    assert (said.code, said.resources["Child/It"]["Action"]) == (8, "unknown until deploy")
    assert "not a local file" in said.not_checked[0]


def test_a_nested_stacks_output_is_followed(account, plan):
    def network(name):
        cluster = native("ECS::Cluster", ClusterName=name)
        return template(Cluster=cluster, Outputs={"Cluster": {"Value": ref("Cluster")}})

    parent = template(Net=nested("net.json"), It=service(Cluster=ref("Net.Outputs.Cluster")))
    account.files["net.json"] = network("blue")
    account.given(parent)
    assert plan(parent).it["Action"] == "no change"
    account.files["net.json"] = network("green")
    assert plan(parent).code == 4


def test_what_the_parent_creates_is_not_missing_in_a_nested_stack(account, plan):
    account.files["child.json"] = template(It=service(Cluster="new"))
    assert plan(template(Child=nested("child.json"))).code == 2
    cluster = native("ECS::Cluster", ClusterName="new")
    assert plan(template(Cluster=cluster, Child=nested("child.json"))).code == 0


def test_a_template_that_nests_itself_is_an_error(plan):
    said = plan(template(Again=nested("template.json")))
    assert said.code == 1
    assert said.err.endswith("template.json is nested in itself.\n")


def test_a_nested_pack_is_judged_by_the_parameters_that_it_will_get(account, run, tmp_path):
    account.records.stacks.clear()
    example = ROOT / "examples/nested-application.yaml"
    options = ("--stack-name", "web", "--format", "json", "--parameter-overrides", "Subnets=a,b")
    said = run("plan", example, *options)
    assert (said.code, said.failures, said.not_checked) == (0, [], [])

    text = example.read_text().replace("../template.yaml", str(ROOT / "template.yaml"))
    (tmp_path / "app.yaml").write_text(text.replace("EcsRoleArns: !GetAtt TaskRole.Arn", ""))
    [failure] = run("plan", "app.yaml", *options).failures
    assert failure.endswith("EcsRoleArns=arn:aws:iam::111122223333:role/web-TaskRole-*")


def test_the_value_that_is_printed_serves_every_nested_stack(account, plan):
    account.install(EcsClusterArns="")
    account.files["child.json"] = template(It=service(Cluster="other"))
    document = template(Child=nested("child.json"), It=service())
    [failure] = plan(document).failures
    account.install(EcsClusterArns=failure.rpartition("=")[2])
    assert plan(document).failures == []


def test_a_nested_stack_that_cannot_be_read_lets_no_deletion_pass(account, plan, monkeypatch):
    account.files["child.json"] = CHILD
    parent = account.given(template(Child=nested("child.json")))
    perform = account.aws.perform

    def only_the_parents_template(call):
        if call.operation == "GetTemplate" and call.params["StackName"] != parent.id:
            account.aws.deny("cloudformation:GetTemplate")
        return perform(call)

    monkeypatch.setattr(account.aws, "perform", only_the_parents_template)
    said = plan(template())
    assert said.code == 1
    assert "Access to cloudformation:GetTemplate was denied." in said.err
