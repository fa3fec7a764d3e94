# frozen_string_literal: true

module Bench
  # The sweep's forms of the methods that Numo lacks: Ruby => NumPy and CuPy. The names are those of SweepMethods,
  # and picks, which has a's shape and holds positions that fit each of its axes.
  module SweepExtras
    NUMBERS = {
      "a.pad(2)" => "xp.pad(a, 2)", "a.pad(2, mode: :reflect)" => "xp.pad(a, 2, 'reflect')",
      "a.roll(3, axis: AXIS)" => "xp.roll(a, 3, AXIS)", "a.roll(3)" => "xp.roll(a, 3)",
      "XM.meshgrid(a[0, true], b[true, 0])" => "xp.meshgrid(a[0], b[:, 0])",
      "a[0..0, true].squeeze.broadcast_to(a.shape) + b" => "xp.broadcast_to(a[:1].squeeze(), a.shape) + b",
      "a.take_along_axis(picks, axis: AXIS)" => "xp.take_along_axis(a, picks, AXIS)",
      "a.flatten.shuffle" => "lib.shuffled(a.ravel())", "a.shuffle" => "lib.shuffled(a)",
      "a.flatten.convolve(b[0, 0..3])" => "xp.convolve(a.ravel(), b[0, :4])",
      "a.flatten.convolve(b.flatten[0...[b.size, 512].min])" => "xp.convolve(a.ravel(), b.ravel()[:512])",
      "XM.einsum('ij,ij->i', a, b)" => "xp.einsum('ij,ij->i', a, b)",
      "XM.einsum('ij,kj,kl->il', a, b[0..3, true], b[0..3, 0..3])" =>
        "xp.einsum('ij,kj,kl->il', a, b[:4], b[:4, :4], optimize=True)",
      "a.tensordot(b[true, 0..3], axes: [0, 0])" => "xp.tensordot(a, b[:, :4], (0, 0))"
    }.freeze

    REALS = {
      "a.unique" => "xp.unique(a)",
      "a.unique(return_inverse: true, return_counts: true)" => "xp.unique(a, return_inverse=True, return_counts=True)",
      "b[0, true].sort.searchsorted(a)" => "xp.searchsorted(xp.sort(b[0]), a)",
      "a.isin(b[0, true])" => "xp.isin(a, b[0])",
      "a.interp(b[0, true].sort, b[1, true])" => "xp.interp(a, xp.sort(b[0]), b[1])",
      "a.histogram" => "xp.histogram(a)", "a.histogram(1000)" => "xp.histogram(a, 1000)",
      "a.topk(3, axis: AXIS)" => "lib.topk(a, 3, AXIS)", "a.flatten.topk(10)" => "lib.topk(a.ravel(), 10, 0)",
      "w.scatter_add(index, a.flatten)" => "xp.add.at(w.reshape(-1), index, a.ravel())"
    }.freeze

    FLOATS = {
      "a.flatten.convolve(b.flatten[0...[b.size, 4096].min], method: :fft)" =>
        "lib.signal().fftconvolve(a.ravel(), b.ravel()[:4096])",
      "a.allclose(b)" => "bool(xp.allclose(a, b))", "a.softmax(axis: AXIS)" => "lib.special().softmax(a, AXIS)",
      "a.logsumexp(axis: AXIS)" => "lib.special().logsumexp(a, AXIS)",
      "XM::Random.new(1).normal(shape: a.shape, type: a.class)" =>
        "lib.generator().standard_normal(a.shape, dtype=a.dtype)"
    }.freeze

    def self.include?(ruby) = [NUMBERS, REALS, FLOATS].any? { _1.key?(ruby.sub(/(?<=axis: )\d/, "AXIS")) }

    # As SweepMethods.for gives them, with no PyTorch form.
    def self.for(dtype)
      tables = { SweepMethods::NUMBERS => NUMBERS, SweepMethods::REALS => REALS, %w[SFloat DFloat] => FLOATS }
      tables.select { |dtypes, _| dtypes.include?(dtype) }.values.flat_map(&:to_a).map { [*_1, nil] }
    end
  end
end
