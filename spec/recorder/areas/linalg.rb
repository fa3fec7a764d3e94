# frozen_string_literal: true

module Recorder
  Area.define("linalg") do
    (NUMERIC + FLOATS).each do |t|
      m, k, n = Array.new(3) { int(2..3) }
      [[[k], [k]], [[m, k], [k]], [[k], [k, n]], [[m, k], [k, n]],
       pick([[2, m, k], [k, n]], [[2, m, k], [2, k, 2]], [[m, k], [2, k, n]])].each do |l, r|
        other_type = -> { chance(0.8) ? t : real_type }
        add "#{array(t, l)}.dot(#{chance(0.1) ? nested(t, r) : array(other_type.call, r)})"
      end
      add "#{array(t, pick([k], [m, k]))}.inner(#{array(t, pick([k], [m, k]))})"
      add pick("#{array(t, [m])}.outer(#{array(t, [n])})", "#{array(t, [2, m])}.outer(#{array(t, [2, n])})",
               "#{array(t, [m, 2])}.outer(#{array(t, [n, 2])}, axis: 0)")
      add "#{array(t, shape(int(1..2), max: 4))}.kron(#{array(t, shape(int(1..2), max: 6))})"
      add "#{array(t, shape(pick(2, 2, 3), min: 2))}.trace#{args(pick(nil, 0, 1, -1))}"
      add "#{array(t, shape(1, max: 3))}.diag#{args(pick(nil, 1, -1))}"
    end
    %w[DFloat DFloat SFloat Int32 DComplex].each do |t|
      [nil, "ddof: 0", array(t, [4], :factor), "fweights: #{nested("Int8", [4], 1..3)}",
       "aweights: #{nested("DFloat", [4], :positive)}"].each do |option|
        add "#{array(t, [2, 4], :factor)}.cov#{args(option)}" unless option&.include?("weights") && t != "DFloat"
      end
    end
    add "XM::DFloat[[Float::NAN, 1], [2, #{number("DFloat")}]].trace(nan: true)"
    add "#{array("DFloat", [2, 3, 2])}.trace(0, [0, 2])"
    %w[SFloat DFloat Int32].each do |t|
      m, k, n = Array.new(3) { int(17..70) }
      add "a = XM::#{t}.new(#{m}, #{k}).seq % 7; b = (XM::#{t}.new(#{n}, #{k}).seq % 5).transpose; c = a.dot(b); " \
          "[c.shape, c[(0..)%13, (0..)%17], c[-1, -1]]"
    end
  end
end
