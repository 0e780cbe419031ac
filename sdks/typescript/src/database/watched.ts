/** A promise that knows whether anyone has waited for it. `await` calls the `then` of a subclass. */
export class Watched<T> extends Promise<T> {
  static override readonly [Symbol.species] = Promise;

  isAwaited = false;
  isSettled = false;

  /** Its rejection is never unhandled, so whoever makes one must look at `isAwaited`. */
  static of<T>(work: Promise<T>): Watched<T> {
    const watched = new Watched<T>((resolve, reject) => void work.then(resolve, reject));
    const settle = (): void => void (watched.isSettled = true);
    watched.then(settle, settle);
    watched.isAwaited = false;
    return watched;
  }

  override then<Value = T, Recovered = never>(
    onValue?: ((value: T) => Value | PromiseLike<Value>) | null,
    onError?: ((error: unknown) => Recovered | PromiseLike<Recovered>) | null,
  ): Promise<Value | Recovered> {
    this.isAwaited = true;
    return super.then(onValue, onError);
  }
}
