/** Something that happens, and who wants to know. */
export class Signal<Arguments extends unknown[] = []> {
    private readonly listeners = new Set<(...args: Arguments) => void>();

    /** Returns a function that stops listening. */
    on(listener: (...args: Arguments) => void): () => void {
        this.listeners.add(listener);
        return () => this.listeners.delete(listener);
    }

    emit(...args: Arguments): void {
        for (const listener of this.listeners) listener(...args);
    }
}
