# frozen_string_literal: true

require_relative "../support/fused_and_unfused"

RSpec.describe "Fused elementwise work gives the bits of unfused work" do
  include FusedAndUnfused

  layouts = FusedAndUnfused::LAYOUTS.keys
  floats = %w[SFloat DFloat HFloat BFloat]
  integers = %w[Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64]

  def chain(a, b, c) = a * b + c * 2 - a / (b + 2)

  (floats + integers + %w[SComplex DComplex]).each do |type|
    it "in #{type}, at every length of a vector's tail" do
      expect_same_bits do
        [*1025..1041, 4095, 4096, 65_537, 300_007].map { |size| chain(*Array.new(3) { noise(type, size) }) }
      end
    end

    it "in #{type}, with inputs and output at different alignments" do
      expect_same_bits do
        a, b, c = Array.new(3) { noise(type, 70_020) }
        [[0, 1, 0, 0], [1, 1, 1, 1], [3, 0, 2, 1], [4, 8, 16, 0], [0, 0, 0, 7]].map do |i, j, k, into|
          a.dup.tap { _1[into...into + 70_001] = chain(a[i...i + 70_001], b[j...j + 70_001], c[k...k + 70_001]) }
        end
      end
    end
  end

  it "on millions of elements" do
    expect_same_bits { chain(*Array.new(3) { noise("SFloat", 5_000_011) }) }
  end

  layouts.each_with_index do |layout, turn|
    [[517, 389], [256, 512], [40_001, 3], [3, 40_001]].zip(%w[SFloat DFloat UInt8 Int16].rotate(turn)) do |shape, type|
      it "reading #{layout} #{type}#{shape} beside other layouts" do
        expect_same_bits do
          a, b, c = [layout, :contiguous, layouts.rotate(turn + 3).first].map { laid_out(_1, type, *shape) }
          [chain(a, b, c), chain(a, a[0, true], b[true, 0, :new]), (a * 2 + b).transpose + 1]
        end
      end

      it "writing #{layout} #{type}#{shape}" do
        expect_same_bits do
          whole, inplace, masked, overlapped = Array.new(4) { laid_out(layout, type, *shape) }
          source = noise(type, *shape)
          earlier = whole + 1
          whole.store(source * 2 + whole)
          inplace.inplace * 3 - source
          masked[source > 2] = 7
          overlapped[1.., 1..] = overlapped[0...-1, 0...-1] + overlapped[1.., 1..]
          [whole, earlier, inplace, masked, overlapped]
        end
      end
    end
  end

  %w[SFloat DFloat].each do |type|
    (Gpuarr::DFloat::Math.singleton_methods(false) - %i[frexp ldexp]).sort.each_slice(4) do |names|
      it "through #{names.join(", ")} in #{type}" do
        expect_same_bits do
          x = noise(type, 301, 233)
          names.map do |name|
            operands = [x * 0.7, *([x.reverse] if %i[atan2 hypot].include?(name))]
            Gpuarr::NMath.public_send(name, *operands) * x + 0.1
          end
        end
      end
    end
  end

  it "through casts, each of which rounds" do
    expect_same_bits do
      x = noise("DFloat", 100_003) + 1
      (floats + integers).map { Gpuarr::SFloat.cast(Gpuarr.const_get(_1).cast(x * 30) * 1 + 1) * x }
    end
  end

  it "through comparisons and bit logic" do
    expect_same_bits do
      a, b = Array.new(2) { noise("SFloat", 200_003) }
      mask = ((a > b) & ~(a * b < 0.5)) ^ b.reverse.le(1)
      [mask, mask[3..].count_true, Gpuarr::Int8.cast(mask) * 3, mask.where, (a + b)[mask] * 2]
    end
  end

  it "through random draws and sequences" do
    expect_same_bits do
      Gpuarr::NArray.srand(5)
      uniform = Gpuarr::SFloat.new(401, 257).rand
      normal = Gpuarr::SFloat.new(257, 401).rand_norm
      [uniform.transpose * normal + Gpuarr::SFloat.new(401).seq, uniform[7..300, (3..) % 2] * 2,
       normal - normal.reverse]
    end
  end

  it "in a stencil that overwrites its input, many times" do
    expect_same_bits do
      u = noise("SFloat", 403, 515)
      5.times { u[1..-2, 1..-2] = (u[0..-3, 1..-2] + u[2.., 1..-2] + u[1..-2, 0..-3] + u[1..-2, 2..]) * 0.25 }
      u
    end
  end

  it "in an optimiser step on several arrays in place" do
    expect_same_bits do
      w, m, v, g = Array.new(4) { noise("SFloat", 150_001).abs }
      4.times do
        m.inplace * 0.9 + g * 0.1
        v.inplace * 0.999 + g * g * 0.001
        w.inplace - m / (Gpuarr::NMath.sqrt(v) + 1e-8) * 0.001
      end
      [w, m, v]
    end
  end

  it "in a loop of masked writes that outgrows one kernel" do
    expect_same_bits do
      cr, ci = Array.new(2) { noise("SFloat", 70_001) * 0.7 - 1 }
      z = [cr, ci]
      (1..40).each_with_object(Gpuarr::Int32.zeros(cr.size)) do |turn, last|
        last[z[0] * z[0] + z[1] * z[1] < 4.0] = turn
        z = [z[0] * z[0] - z[1] * z[1] + cr, z[0] * z[1] * 2.0 + ci]
      end
    end
  end

  it "in a loop that updates one row at a time" do
    expect_same_bits do
      m = noise("SFloat", 150, 2051)
      before = m[7, true] * 2
      (1...150).each { m[_1, true] = m[_1, true] - m[_1 - 1, true] * 0.5 }
      [m, before]
    end
  end

  it "with more inputs than one kernel takes" do
    expect_same_bits do
      Array.new(50) { noise(_1.even? ? "SFloat" : "Int16", 20_011) }.reduce { |sum, x| sum * 0.5 + x }
    end
  end
end
