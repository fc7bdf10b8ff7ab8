# The gradient and the Gauss–Newton Hessian, straight from the columns of the Jacobian. Columns are
# taken three by three, so that a pass keeps all of its sums in registers, even with AVX2's sixteen.

const TILE = 3

"A SIMD loop that adds up `terms`, which may use each row's curvature `h` and residual `r`."
function sums_loop(terms::Vector{Expr})
    sums = [Symbol(:sum, k) for k in eachindex(terms)]
    return quote
        (; curvature, residual) = near
        $((:($sum = 0.0f0) for sum in sums)...)
        @turbo unroll = 1 for i in eachindex(curvature)
            h = curvature[i]
            r = residual[i]
            $((:($sum += $term) for (sum, term) in zip(sums, terms))...)
        end
        return ($(sums...),)
    end
end

# The lower triangle, row by row, and then the gradient.
@eval function diagonal_tile(near::Quadratic, a::Column, b::Column, c::Column)
    $(
        sums_loop([
            [:((h * $x[i]) * $y[i]) for x in (:a, :b, :c) for y in (:a, :b, :c) if y <= x]
            [:(r * $x[i]) for x in (:a, :b, :c)]
        ])
    )
end

@eval function cross_tile(near::Quadratic, a::T, b::T, c::T, d::T, e::T, f::T) where {T <: Column}
    $(sums_loop([:((h * $x[i]) * $y[i]) for x in (:a, :b, :c) for y in (:d, :e, :f)]))
end

"""
Fill the lower triangle of `hessian`, and `gradient`, for the first `count` of the Jacobian's
`columns`. All three need room for a whole last tile.
"""
function curvature!(hessian, gradient, near::Quadratic, columns::Vector{Values}, count::Int)
    tile(first) = ntuple(k -> columns[min(first + k, count)].column, TILE)
    @inbounds for row in 0:TILE:(count - 1)
        sums, next = diagonal_tile(near, tile(row)...), 0
        for j in 1:TILE, k in 1:j
            hessian[row + j, row + k] = sums[next += 1]
        end
        for j in 1:TILE
            gradient[row + j] = sums[next + j]
        end
        for column in 0:TILE:(row - 1)
            sums = cross_tile(near, tile(row)..., tile(column)...)
            for j in 1:TILE, k in 1:TILE
                hessian[row + j, column + k] = sums[TILE * (j - 1) + k]
            end
        end
    end
    @inbounds for j in 1:count
        gradient[j] *= columns[j].scale
        for k in 1:j
            hessian[j, k] *= columns[j].scale * columns[k].scale
        end
    end
end
