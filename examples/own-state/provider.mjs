// A resource provider in the manner of Pulumi's, for any module. Its caller keeps the state, and hands it back with
// each call. Inputs must be known values: there is no placeholder for one that another resource has yet to give.

/** `saved` is what `create`, `update` or `read` last returned. Its `state` holds secrets. */
export function moduleProvider(tempeh, module) {
  const text = (bytes) => Buffer.from(bytes).toString();

  async function apply(name, inputs, state) {
    const instance = tempeh.instance(name);
    try {
      const result = await instance.apply({ module, inputs, state });
      return { state: text(result.state), outputs: result.outputs, changed: result.changed };
    } catch (error) {
      // An apply that failed may have made something. The caller must keep this state, since the old one is refused now.
      if (error.code === 'engine') error.state = await instance.state.pull().then(text, () => undefined);
      throw error;
    }
  }

  return {
    create: (name, inputs) => apply(name, inputs, null),

    update: (name, inputs, saved) => apply(name, inputs, saved.state),

    async diff(name, inputs, saved) {
      const plan = await tempeh.instance(name).plan({ module, inputs, state: saved.state, preview: true });
      return { changed: plan.changed, changes: plan.changes.map(({ address, action }) => `${action} ${address}`) };
    },

    async read(name, saved) {
      const result = await tempeh.instance(name).refresh({ state: saved.state });
      return {
        state: text(result.state),
        changed: result.changed,
        drifted: result.drift.map(({ address }) => address),
      };
    },

    async delete(name, saved) {
      await tempeh.instance(name).destroy({ state: saved.state });
    },
  };
}
