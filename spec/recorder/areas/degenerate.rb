# frozen_string_literal: true

module Recorder
  Area.define("degenerate") do
    NUMERIC.each do |t|
      some(["z", "[z.shape, z.ndim, z.size, z.empty?]", "[z.extract, z[], z[0]]", "z + #{number(t)}", "z * z",
            "z - #{array(t, [2, 2])}", "-z", "z.sum", "z.mean", "z.eq(z)", "z[:new]", "z.reshape(1, 1)", "z.dup",
            "z.inspect", "z.to_c", "z.store(3); z", "z[] = 4; z", "z.inplace + 1; z", "z.to_a", "XM::DComplex.cast(z)",
            "XM::NMath.exp(z / 4)", "Marshal.load(Marshal.dump(z))", "z.to_binary",
            "a = #{literal(t, [3])}; a[1..] = z; a"], 8).each do |tail|
        add "z = #{pick("XM::#{t}.cast(#{number(t)})", "XM::#{t}.new.fill(#{number(t)})")}", tail
      end
      some(["e", "[e.shape, e.ndim, e.size, e.empty?]", "e + 1", "e * e", "-e", "e.abs", "e.eq(1)", "e.dup", "e.to_a",
            "e.flatten", "e.fill(1)", "XM::DComplex.cast(e)", "e.concatenate(#{literal(t, [2])})",
            "XM::NArray.hstack([#{literal(t, [2])}, e])", "n = 0; e.each { n += 1 }; n",
            "e == e.dup"], 6).each do |tail|
        add "e = #{pick("XM::#{t}[]", "XM::#{t}.zeros(0)", "#{literal(t, [3])}[[]]", "#{literal(t, [3])}[1...1]")}",
            tail
      end
      add "#{array(t, pick([1], [1, 1], [1, 1, 1]))}." \
          "#{pick(%w[sum mean cumsum transpose flatten extract sum(0) sum(keepdims:true)])}"
    end
    REALS.each do |t|
      add "a = #{array(t, [2, 3])}", pick("a[a > 99]", "(a > 99).where", "(a > 99).where2", "a[a > 99] = 1; a",
                                          "a[[], true]", "a[true, 1...1]", "a[true][-1..0]", "a[true][3..1]")
      add "e = XM::#{t}.zeros(#{shuffle([0, int(2..3)]).join(", ")})",
          pick("e", "e.transpose", "[e.size, e.shape, e.empty?]", "e.dup")
      add_error "XM::#{t}[].#{pick(%w[sum prod min max mean argmax cumsum])}"
    end
    %w[count_true any? where].each { add "XM::Bit[].#{_1}" }
    add "z = XM::Bit.cast(#{int(0..1)}); [z, ~z, z.extract, z.count_true]"
    add "XM::NArray[]"
    add "XM::#{real_type}[].inspect"
  end
end
