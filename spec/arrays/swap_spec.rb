# frozen_string_literal: true

RSpec.describe Gpuarr::NArray, "#swap!" do
  let(:a) { Gpuarr::Int32.new(6).seq }

  it "exchanges elements in row-major order, whatever the shapes and strides" do
    b = Gpuarr::Int32.new(3, 2).seq(10)
    expect(a.swap!(b.transpose)).to be a
    expect([a.to_a, b.to_a]).to eq [[10, 12, 14, 11, 13, 15], [[0, 3], [1, 4], [2, 5]]]
  end

  it "exchanges interleaved views of one array" do
    a[(0..) % 2].swap!(a[(1..) % 2])
    expect(a.to_a).to eq [1, 0, 3, 2, 5, 4]
  end

  it "exchanges through index arrays" do
    a[[5, 0]].swap!(a[[2, 3]])
    expect(a.to_a).to eq [3, 1, 5, 0, 4, 2]
  end

  it "exchanges two transposed views" do
    first, second = [0, 10].map { Gpuarr::Int32.new(2, 3).seq(_1) }
    first.transpose.swap!(second.reverse(1).transpose)
    expect([first.to_a, second.to_a]).to eq [[[12, 11, 10], [15, 14, 13]], [[2, 1, 0], [5, 4, 3]]]
  end

  it "exchanges indexed rows, unless one comes twice" do
    rows = Gpuarr::Int32.new(3, 2).seq
    expect { rows[[2, 2], true].swap!(Gpuarr::Int32.zeros(4)) }.to raise_error(ArgumentError, /twice/)
    rows[[2, 0], true].swap!(Gpuarr::Int32.new(2, 2).seq(10))
    expect(rows.to_a).to eq [[12, 13], [2, 3], [10, 11]]
  end

  it "leaves identical views alone" do
    a[1..3].swap!(a[1..3])
    expect(a.to_a).to eq [0, 1, 2, 3, 4, 5]
  end

  it "does not change a result that was computed before", fusion: :always do
    doubled = a * 2
    a[0..2].swap!(a[3..5])
    expect(doubled.to_a).to eq [0, 2, 4, 6, 8, 10]
  end

  it "refuses a partial overlap, and changes nothing" do
    expect { a[0..3].swap!(a[2..5]) }.to raise_error(ArgumentError, /overlap/)
    expect(a.to_a).to eq [0, 1, 2, 3, 4, 5]
  end

  it "refuses another class, another size, and a frozen array" do
    expect { a.swap!(Gpuarr::Int64.zeros(6)) }.to raise_error(Gpuarr::NArray::CastError, /Int32.*Int64/)
    expect { a.swap!(Gpuarr::Int32.zeros(5)) }.to raise_error(Gpuarr::NArray::ShapeError, /6.*5/)
    expect { a.swap!(a.dup.freeze) }.to raise_error(RuntimeError, /frozen/)
  end
end
