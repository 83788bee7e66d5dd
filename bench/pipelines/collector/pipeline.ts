import { pipeline } from "@segmentstream/core";

export default pipeline("collector");
