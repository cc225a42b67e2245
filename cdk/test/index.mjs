// One process, because loading the CDK takes longer than the tests.
import "./ecs-task.mjs";
import "./move.mjs";
import "./settle.mjs";
