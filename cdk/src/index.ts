export * from "./ecs-task";
export * from "./extras";
export * from "./settle";
