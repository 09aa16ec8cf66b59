/** What a step did. The greatest of all decides when the next frame is drawn. */
export enum Activity {
    Still,
    /** Something flickers in place. A slow machine may draw it at leisure. */
    Ambient,
    Moving,
}

export interface Actor {
    step(elapsedS: number, timeS: number): Activity;
}

export function greatest(activities: Iterable<Activity>): Activity {
    let most = Activity.Still;
    for (const activity of activities) if (activity > most) most = activity;
    return most;
}

/** The part of the way to go in this step, for a motion that slows as it arrives. */
export function easing(elapsedS: number, timeConstantS: number): number {
    return 1 - Math.exp(-elapsedS / timeConstantS);
}
