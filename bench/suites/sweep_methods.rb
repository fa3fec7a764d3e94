# frozen_string_literal: true

module Bench
  # The methods that the sweep times. In the forms, a and b are inputs (between 0 and 1, or integers from 1 to 100),
  # w is one that may be written, mask and other are Bit arrays, all in the layout under test; index holds flat
  # positions. AXIS stands for an axis.
  module SweepMethods
    INTEGERS = %w[Int8 Int16 Int32 Int64 UInt8].freeze
    FLOATS = %w[HFloat SFloat DFloat].freeze
    COMPLEX = %w[SComplex DComplex].freeze
    REALS = (INTEGERS + FLOATS).freeze
    INEXACT = (FLOATS + COMPLEX).freeze
    NUMBERS = (REALS + COMPLEX).freeze

    # Ruby form => NumPy's and CuPy's form, then PyTorch's where that differs; nil where a peer has none.
    BY_DTYPES = {
      NUMBERS => {
        "-a" => "-a", "a + b" => "a + b", "a - b" => "a - b", "a * b" => "a * b", "a * 3" => "a * 3", "a**2" => "a**2",
        "a**b" => "a**b", "a.abs" => "abs(a)", "a.square" => "xp.square(a)", "a.sign" => ["xp.sign(a)", "a.sgn()"],
        "a.eq(b)" => "a == b", "a.ne(b)" => "a != b", "a.poly(1, 2, 3)" => "(a * 3 + 2) * a + 1",
        "a + b[0, true]" => "a + b[0]", "a + b[true, 0..0]" => "a + b[:, :1]", "w.inplace + b" => "w.__iadd__(b)",
        "w.store(a)" => "lib.put(w, ..., a)", "w.fill(1)" => "lib.put(w, ..., 1)", "w.seq" => nil, "w.rand(9)" => nil,
        "w[mask] = 1; w" => "lib.put(w, mask, 1)", "a[mask].dup" => "a[mask]", "a[index].dup" => "xp.take(a, index)",
        "w[index] = 1; w" => ["xp.put(w, index, 1)", nil], "w.swap!(twin)" => nil, "a == a" => "bool((a == a).all())",
        "a.transpose.dup" => "lib.permuted_copy(a, 1, 0)", "a.reverse.dup" => ["xp.flip(a).copy()", "a.flip(0, 1)"],
        "a.cast_to(XM::DComplex)" => "lib.cast(a, 'complex128')", "a.to_binary" => ["a.tobytes()", nil],
        "a.sum" => "a.sum()", "a.sum(axis: AXIS)" => "a.sum(AXIS)", "a.prod" => "a.prod()",
        "a.prod(axis: AXIS)" => "a.prod(AXIS)",
        "a.mulsum(b)" => "(a * b).sum()", "a.mulsum(b, axis: AXIS)" => "(a * b).sum(AXIS)", "a.trace" => "a.trace()",
        "a.cumsum" => "a.ravel().cumsum(0)", "a.cumsum(axis: AXIS)" => "a.cumsum(AXIS)",
        "a.cumprod(axis: AXIS)" => "a.cumprod(AXIS)",
        "a.diff(axis: AXIS)" => "xp.diff(a, axis=AXIS)",
        "a.concatenate(b, axis: AXIS)" => "xp.concatenate((a, b), AXIS)",
        "a.tile(2, 1)" => "xp.tile(a, (2, 1))",
        "a.repeat(2, axis: AXIS)" => ["a.repeat(2, AXIS)", "a.repeat_interleave(2, AXIS)"],
        "a.delete(1, AXIS)" => ["xp.delete(a, 1, AXIS)", nil], "a.insert(1, 0, axis: 0)" => nil,
        "a.triu" => "xp.triu(a)", "a.tril" => "xp.tril(a)", "a[0, true].outer(b[0, true])" => "xp.outer(a[0], b[0])",
        "a[0..1, 0..1].kron(b)" => ["xp.kron(a[:2, :2], b)", nil]
      },
      REALS => {
        "a % b" => "xp.fmod(a, b)", "a.divmod(b)" => "a // b, a % b", "a > b" => "a > b", "a <= b" => "a <= b",
        "a.clip(0.2, 50)" => "a.clip(0, 50)", "a.class.maximum(a, b)" => "xp.fmax(a, b)",
        "a.class.minimum(a, b)" => "xp.fmin(a, b)", "a.cast_to(XM::UInt16)" => "lib.cast(a, 'int16')",
        "a.min" => "a.min()", "a.max" => "a.max()", "a.max(axis: AXIS)" => "xp.amax(a, AXIS)",
        "a.minmax" => "lib.minmax(a)",
        "a.ptp" => "a.max() - a.min()", "a.argmax" => "a.argmax()", "a.argmin(axis: AXIS)" => "a.argmin(AXIS)",
        "a.max_index(axis: AXIS)" => "a.argmax(AXIS)", "a.min_index" => "a.argmin()", "a.sort" => "lib.sort(a.ravel())",
        "a.sort(axis: AXIS)" => ["xp.sort(a, AXIS)", "a.sort(AXIS)"],
        "a.sort_index" => ["xp.argsort(a.ravel(), kind='stable')", "a.ravel().argsort(stable=True)"],
        "a.argsort(axis: AXIS)" => ["xp.argsort(a, AXIS, kind='stable')", "a.argsort(dim=AXIS, stable=True)"],
        "a.median" => "xp.median(a)",
        "a.median(axis: AXIS)" => "xp.median(a, AXIS)", "a.percentile(30)" => ["xp.percentile(a, 30)", nil]
      },
      INEXACT => {
        "a / b" => "a / b", "a.reciprocal" => "xp.reciprocal(a)", "a.isnan" => "xp.isnan(a)",
        "a.isinf" => "xp.isinf(a)",
        "a.isfinite" => "xp.isfinite(a)", "a.nearly_eq(b)" => "xp.isclose(a, b)", "w.rand_norm" => [nil, "w.normal_()"],
        "w.logseq(0, 1e-9)" => nil, "a.mean" => "a.mean()", "a.mean(axis: AXIS)" => "a.mean(AXIS)",
        "a.var" => "a.var()",
        "a.stddev(axis: AXIS)" => "a.std(AXIS)", "a.rms" => "(a * a).mean()**0.5",
        "a.dot(b[0, true])" => "a @ b[0]", "a.dot(b[true, 0..3])" => "a @ b[:, :4]",
        "XM::NMath.sinc(a)" => "xp.sin(a) / a", "XM::NMath.exp10(a)" => "10**a",
        **%w[sqrt exp exp2 log log2 log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh].to_h do |name|
          ["XM::NMath.#{name}(a)", "xp.#{name.sub(/\Aa/, "arc")}(a)"]
        end
      },
      FLOATS => {
        **%w[floor ceil round trunc signbit isposinf isneginf deg2rad].to_h { ["a.#{_1}", "xp.#{_1}(a)"] },
        **%w[log1p expm1 frexp].to_h { ["XM::NMath.#{_1}(a)", "xp.#{_1}(a)"] },
        **%w[erf erfc].to_h { ["XM::NMath.#{_1}(a)", "lib.special().#{_1}(a)"] },
        "XM::NMath.cbrt(a)" => ["xp.cbrt(a)", nil], "XM::NMath.atan2(a, b)" => "xp.arctan2(a, b)",
        "XM::NMath.hypot(a, b)" => "xp.hypot(a, b)", "XM::NMath.ldexp(a, 3)" => ["xp.ldexp(a, 3)", nil],
        "a.rint" => "xp.round(a)", "a.modf" => ["xp.modf(a)", nil], "a.copysign(b)" => "xp.copysign(a, b)",
        "a[0..3, true].cov" => "xp.cov(a[:4])", "a.sum(nan: true)" => "xp.nansum(a)"
      },
      COMPLEX => {
        "a.real" => "a.real + 0", "a.imag" => "a.imag + 0", "a.arg" => "xp.angle(a)", "a.im" => "a * 1j",
        "a.conj" => ["a.conj()", "a.conj_physical()"]
      },
      INTEGERS => {
        "a / (b | 1)" => "a // (b | 1)", "a & b" => "a & b", "a | b" => "a | b", "a ^ b" => "a ^ b", "~a" => "~a",
        "a << 2" => "a << 2", "a >> 2" => "a >> 2", "a.flatten.bincount" => "xp.bincount(a.ravel())",
        "a.mean(axis: AXIS)" => ["a.mean(AXIS)", nil]
      },
      %w[SFloat] => {
        "mask & other" => "mask & other", "~mask" => "~mask", "mask.count_true" => "xp.count_nonzero(mask)",
        "mask.count_true(axis: AXIS)" => "mask.sum(AXIS)", "mask.all?(axis: AXIS)" => "mask.all(AXIS)",
        "(a > 2).any?" => "bool((a > 2).any())", "mask.where" => "xp.nonzero(mask.ravel())",
        "mask.where2" => "xp.nonzero(mask.ravel()), xp.nonzero(~mask.ravel())"
      }
    }.freeze

    # [Ruby form, NumPy form, PyTorch form] of each method that +dtype+ has.
    def self.for(dtype)
      BY_DTYPES.select { |dtypes, _| dtypes.include?(dtype) }.values.flat_map(&:to_a).map do |ruby, python|
        [ruby, *(python.is_a?(Array) ? python : [python, python])]
      end
    end
  end
end
