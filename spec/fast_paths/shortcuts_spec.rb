# frozen_string_literal: true

RSpec.describe "Work that is skipped", fusion: :on do
  def grid(type = Gpuarr::Int32) = type.new(300, 200).seq.evaluate

  describe "a write whose source is a temporary that reads the target" do
    { "transposed" => :transpose.to_proc, "stepped" => -> { _1[true, (0..) % 2] }, "sliced" => -> { _1[1.., true] } }
      .each do |layout, view_of|
      it "allocates nothing for an in-place op on a #{layout} view" do
        view = view_of[grid]
        expected = view.to_a.map { |row| row.map { _1 * 3 } }

        expect(stats_of { view.inplace * 3 }).to include(launches: 1, bytes_allocated: 0)
        expect(view.to_a).to eq(expected)
      end

      it "leaves earlier results as they were, on a #{layout} view" do
        view = view_of[grid]
        before = view.to_a
        earlier = view + 0
        view.inplace * 3
        view[view > 100] = -1

        expect(earlier.to_a).to eq(before)
        expect(view.to_a).to eq(before.map { |row| row.map { _1 > 33 ? -1 : _1 * 3 } })
      end
    end

    it "reads a view that overlaps the target before it writes" do
      line = Gpuarr::Int32.new(5000).seq.evaluate
      line[1..].inplace + line[..-2]

      expect(line.to_a).to eq([0, *(1...5000).map { 2 * _1 - 1 }])
    end
  end

  describe "joining" do
    it "is one launch for each part, with no pass that clears the result" do
      parts = [grid, grid(Gpuarr::Int16), Gpuarr::Int32.new(300, 0)]
      joined = nil

      expect(stats_of { joined = Gpuarr::Int32.concatenate(parts, axis: 1).evaluate }).to include(launches: 2)
      expect(joined.to_a).to eq(parts[0].to_a.zip(parts[1].to_a).map(&:flatten))
    end

    it "deletes any one slice" do
      array = Gpuarr::Int32.new(3, 400).seq
      [0, 1, 398, 399, -1, -400].each do |position|
        expect(array.delete(position, 1).to_a).to eq(array.to_a.each { _1.delete_at(position) })
      end
    end
  end

  it "gives a short sequence the elements that a long one starts with" do
    types = [Gpuarr::Int8, Gpuarr::UInt64, Gpuarr::SFloat, Gpuarr::DFloat]
    types.product([[3, 7], [0.1, 0.7], [5, 2**40]]) do |type, by|
      expect(type.new(256).seq(*by).to_a).to eq(type.new(5000).seq(*by).to_a.first(256))
    end
  end

  it "gives the median of everything as that of one row" do
    values = [[-7, 2], [-128, -127], [127, 126, 127, 0], [5], [0.1, 0.7], [1, 2, Float::NAN, 4]]
    [Gpuarr::Int8, Gpuarr::HFloat, Gpuarr::SFloat, Gpuarr::DFloat].product(values) do |type, row|
      next if type == Gpuarr::Int8 && row.any?(Float)

      expect(type[*row].median).to eq(type[row].median(axis: 1)[0])
    end
  end

  it "transposes into rows that lie a power of two apart" do
    [Gpuarr::UInt8, Gpuarr::Int16, Gpuarr::SFloat, Gpuarr::DFloat].each do |type|
      array = type.new(1024, 37).seq.evaluate

      expect(array.transpose.dup.to_a).to eq(array.to_a.transpose)
    end
  end

  it "multiplies a complex matrix and a vector, in either order, as mulsum does" do
    matrix = grid(Gpuarr::DComplex) * Complex(1, -2)
    row = matrix[3, true] + 1i
    column = Gpuarr::Int32.new(300).seq

    expect(matrix.dot(row)).to eq(matrix.mulsum(row, axis: 1))
    expect(column.dot(matrix)).to eq(matrix.mulsum(column[true, :new], axis: 0))
  end

  [[[2, 1], [2, 40]], [[2], [30, 1]], [[1, 2, 1], [5, 1, 8]]].product([true, false]) do |(own, other), is_left|
    it "multiplies a batch of #{own} on the #{is_left ? "left" : "right"} by #{other} without repeating it" do
      large, small = [[*own, 50, 60], [*other, 60, 2]].map { (Gpuarr::Int32.new(_1).seq % 97).evaluate }
      left, right = is_left ? [large, small] : [small.swapaxes(-1, -2), large.swapaxes(-1, -2)]
      product = nil

      expect(stats_of { product = left.dot(right).evaluate }[:bytes_allocated]).to be < 6 * product.byte_size
      expect(product).to be_contiguous.and eq(left.expand_dims(-1).mulsum(right.expand_dims(-3), axis: -2))
    end
  end

  %w[Int32 SFloat].product([1, 3]) do |type, rows|
    it "multiplies any stack of #{rows} rows of #{type} by one large matrix" do
      stack, matrix = [[6, rows, 80], [70, 64]].map { Gpuarr.const_get(type).new(_1).seq % 13 }
      cut = stack[true, true, 5...75]
      stacks = [cut, cut.dup, cut[(0..) % 2, true, true], cut[true, 0..0, true], cut.swapaxes(0, 1), cut.reverse(0)]

      expect(stacks.map { _1.dot(matrix) }).to eq(stacks.map { _1.expand_dims(-1).mulsum(matrix, axis: -2) })
    end
  end

  it "casts what follows a run of plain numbers by the general rules" do
    expect(Gpuarr::NArray[1, 2, 2.5]).to be_a(Gpuarr::DFloat).and eq([1, 2, 2.5])
    expect(Gpuarr::NArray[1, 2, 2**40]).to be_a(Gpuarr::Int64).and eq([1, 2, 2**40])
    expect(Gpuarr::SFloat[0.5, 2, 3..4, 1/4r].to_a).to eq([0.5, 2, 3, 4, 0.25])
    expect(Gpuarr::UInt8[-1, 300, 2.9, 7].to_a).to eq([255, 44, 2, 7])
    expect { Gpuarr::Int32[1, 2**31] }.to raise_error(RangeError)
    expect { Gpuarr::Int32.cast([1, 2].then { _1 << _1 }) }.to raise_error(StandardError, /contains itself/)
  end

  it "repeats into arrays of their own, which may be written" do
    source = Gpuarr::Int32[[1, 2]].freeze
    [source.tile(1, 1), source.inplace.repeat(1, axis: 0)].each do |copy|
      copy[0] = 9
      expect([copy.to_a, copy.inplace?, source.to_a]).to eq([[[9, 2]], false, [[1, 2]]])
    end
  end

  it "copies large Strings in and out on several threads" do
    [(1 << 19) + 1, (13 << 20) + 5].each do |size|
      bytes = Random.new(1).bytes(size)
      expect(Gpuarr::UInt8.from_binary(bytes).to_binary == bytes).to be(true)
    end
  end

  it "fills large Strings to their ends" do
    [(1 << 18) + 1, (33 << 20) + 5].each do |size|
      expect(Gpuarr::UInt8.new(size).fill(97).to_binary.count("a")).to eq(size)
    end
  end
end
